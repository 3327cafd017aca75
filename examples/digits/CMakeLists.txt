find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# Everything but main, so that the tests can link it too.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(digits_core STATIC ${sources})
target_include_directories(digits_core PUBLIC .)
target_link_libraries(digits_core PUBLIC tapegrad::tapegrad nlohmann_json::nlohmann_json
                      PRIVATE CURL::libcurl OpenSSL::Crypto ZLIB::ZLIB)
# The work happens in the libraries; this code is mostly JSON, which is slow to optimise.
target_compile_options(digits_core PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
tapegrad_compile_options(digits_core)
if(TARGET tapegrad::mpi)
  target_link_libraries(digits_core PRIVATE tapegrad::mpi)
  set_source_files_properties(train/ranks.cpp PROPERTIES COMPILE_DEFINITIONS DIGITS_WITH_MPI)
endif()

file(GLOB sample_files sample/*.gz)
set_source_files_properties(common/bundled.cpp PROPERTIES OBJECT_DEPENDS "${sample_files}"
                            COMPILE_DEFINITIONS SAMPLE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/sample")

add_executable(digits main.cpp)
target_link_libraries(digits PRIVATE digits_core CLI11::CLI11)
target_compile_definitions(digits PRIVATE DIGITS_VERSION="${PROJECT_VERSION}")
# Optimising the parser of the command line would only slow the build.
target_compile_options(digits PRIVATE -O0)
tapegrad_compile_options(digits)
