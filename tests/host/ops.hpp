#pragma once

// A sample of ops that uses every kind of per-thread and static state. Each aborts if it is wrong.
extern "C" {
void run_linear_layer();
void run_all_ops();
void differentiate_on_static_tapes();
}
