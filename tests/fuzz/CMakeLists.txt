# One libFuzzer program for each parser. They need Clang, and libraries built with
# -DTAPEGRAD_SANITIZE=address,undefined,fuzzer-no-link. As tests, they make a short seeded run.
file(GLOB targets CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM parser)
  add_executable(fuzz_${parser} ${source})
  target_link_libraries(fuzz_${parser} PRIVATE tapegrad::data)
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  tapegrad_compile_options(fuzz_${parser})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus/${parser})
  add_test(NAME "fuzz: ${parser}"
           COMMAND fuzz_${parser} -seed=1 -runs=5000 -rss_limit_mb=1024
                   corpus/${parser} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${parser})
endforeach()
