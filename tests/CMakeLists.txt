find_package(Catch2 REQUIRED)
include(Catch)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/tensor/src)
target_compile_definitions(test_support PUBLIC CATCH_MAJOR_VERSION=${Catch2_VERSION_MAJOR}
                           PRIVATE ${tapegrad_highway_targets})
set_source_files_properties(support/testing.cpp PROPERTIES
                            COMPILE_DEFINITIONS TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
# Tests spend their time inside the libraries, so optimising them only slows the build.
target_compile_options(test_support PUBLIC -O0)
target_link_libraries(test_support PUBLIC Catch2::Catch2 tapegrad::tapegrad PRIVATE hwy::hwy)
tapegrad_compile_options(test_support)

# The tests under threads/ and host/ are apart so that ThreadSanitizer can run them alone.
foreach(folder IN LISTS tapegrad_libraries ITEMS threads)
  tapegrad_program(test_${folder} ${folder} test_support)
  target_precompile_headers(test_${folder} PRIVATE support/testing.hpp)
  catch_discover_tests(test_${folder} TEST_PREFIX "${folder}: ")
endforeach()
target_include_directories(test_threads PRIVATE ${PROJECT_SOURCE_DIR}/tensor/src)
target_link_libraries(test_threads PRIVATE TBB::tbb)
if(TAPEGRAD_SANITIZE MATCHES address)
  target_compile_definitions(test_tensor PRIVATE MEMORY_CACHE_IS_OFF)
  target_compile_definitions(test_autograd PRIVATE MEMORY_CACHE_IS_OFF)
endif()
add_subdirectory(host)

tapegrad_program(test_many_cores many_cores test_support TBB::tbb)
foreach(folder tensor nn optim threads)
  target_sources(test_many_cores PRIVATE "$<FILTER:$<TARGET_OBJECTS:test_${folder}>,INCLUDE,\\.o$>")
endforeach()
add_test(NAME "many cores: the same tests pass on 64 threads" COMMAND test_many_cores)

if(TARGET digits)
  add_subdirectory(digits)
endif()
if(TARGET gpt2)
  add_subdirectory(gpt2)
endif()
if(TAPEGRAD_SANITIZE MATCHES fuzzer)
  add_subdirectory(fuzz)
endif()

# Not a test, as its other half, interop/check.py, needs PyTorch.
tapegrad_program(interop interop tapegrad::tapegrad)
set_target_properties(interop PROPERTIES EXCLUDE_FROM_ALL ON)
target_compile_options(interop PRIVATE -O0)
tapegrad_program(interop_finetune interop/finetune tapegrad::tapegrad)
set_target_properties(interop_finetune PROPERTIES EXCLUDE_FROM_ALL ON)
target_compile_options(interop_finetune PRIVATE -O0)

# Each example checks its own result, and fails if it has not learnt.
if(TAPEGRAD_BUILD_EXAMPLES)
  add_test(NAME "examples: char_transformer" COMMAND char_transformer ${PROJECT_SOURCE_DIR}/LICENSE --smoke)
  add_test(NAME "examples: custom_layer" COMMAND custom_layer custom_layer.safetensors)
  add_test(NAME "examples: custom_optimizer" COMMAND custom_optimizer)
  add_test(NAME "examples: finetune" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/finetune.sh $<TARGET_FILE:finetune>
           ${CMAKE_CURRENT_SOURCE_DIR}/reference/format-1/digits-images/images)
  add_test(NAME "examples: landscape" COMMAND landscape landscape)
  add_test(NAME "examples: pinn" COMMAND pinn)
endif()

if(TARGET tapegrad::mpi)
  add_subdirectory(mpi)
elseif(TARGET digits)
  add_test(NAME "digits: without MPI, it refuses mpirun" COMMAND digits train)
  set_tests_properties("digits: without MPI, it refuses mpirun" PROPERTIES
                       ENVIRONMENT OMPI_COMM_WORLD_SIZE=2 PASS_REGULAR_EXPRESSION "built without MPI")
endif()
