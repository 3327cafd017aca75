tapegrad_program(gpt2_check ${CMAKE_CURRENT_SOURCE_DIR} gpt2_core)
target_compile_options(gpt2_check PRIVATE -O0)

set(tiny ${PROJECT_SOURCE_DIR}/tests/reference/gpt2)
add_test(NAME "gpt2: a tiny model matches transformers" COMMAND gpt2_check ${tiny} ${tiny}/expected.safetensors)
add_test(NAME "gpt2: the program fine-tunes, saves and generates"
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/program.sh $<TARGET_FILE:gpt2> ${tiny})
