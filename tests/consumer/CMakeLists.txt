# An outside project that uses tapegrad: installed, or fetched from TAPEGRAD_URL if that is set.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(TAPEGRAD_URL)
  include(FetchContent)
  FetchContent_Declare(tapegrad GIT_REPOSITORY ${TAPEGRAD_URL} GIT_TAG ${TAPEGRAD_COMMIT})
  FetchContent_MakeAvailable(tapegrad)
  if(TARGET digits OR TARGET test_tensor)
    message(FATAL_ERROR "A fetched tapegrad must build no examples or tests")
  endif()
else()
  find_package(tapegrad REQUIRED)
endif()

# As a shared library too, which only links if tapegrad's code is position-independent.
set(source ${CMAKE_CURRENT_SOURCE_DIR}/../../examples/quickstart/main.cpp)
add_executable(program ${source})
add_library(plugin SHARED ${source})
target_link_libraries(program PRIVATE tapegrad::tapegrad)
target_link_libraries(plugin PRIVATE tapegrad::tapegrad)
