#pragma once

#include <tapegrad/plot/charts.hpp>
#include <tapegrad/plot/contours.hpp>
#include <tapegrad/plot/page.hpp>
