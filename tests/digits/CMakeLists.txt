tapegrad_program(test_digits . test_support digits_core)
target_compile_definitions(test_digits PRIVATE DIGITS_PROGRAM="$<TARGET_FILE:digits>")
add_dependencies(test_digits digits)
catch_discover_tests(test_digits TEST_PREFIX "digits: ")

add_test(NAME "digits: runs that are killed resume"
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kill_stress.sh $<TARGET_FILE:digits> 6)

add_test(NAME "quickstart: learns the bundled digits"
         COMMAND quickstart ${PROJECT_SOURCE_DIR}/examples/digits/sample)
set_tests_properties("quickstart: learns the bundled digits" PROPERTIES
                     PASS_REGULAR_EXPRESSION "test accuracy [89][0-9]\\.")

if(NOT TAPEGRAD_SANITIZE)
  add_test(NAME "digits: the defaults pass 97%" COMMAND digits train --out defaults --overwrite)
  set_tests_properties("digits: the defaults pass 97%" PROPERTIES
                       PASS_REGULAR_EXPRESSION "test accuracy (9[7-9]|100)\\.")
endif()
