find_package(CLI11 REQUIRED)
tapegrad_program(finetune ${CMAKE_CURRENT_SOURCE_DIR} tapegrad::tapegrad CLI11::CLI11)
# The work happens in the libraries; optimising the command line's parser would only slow the build.
target_compile_options(finetune PRIVATE -O0)
