# tapegrad inside another program. These are plain programs, since they test how one starts and ends.
add_library(host_ops OBJECT ops.cpp)
set_target_properties(host_ops PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(host_ops PUBLIC tapegrad::tapegrad)

add_executable(test_lifetime lifetime.cpp)
target_link_libraries(test_lifetime PRIVATE host_ops)

# With its symbols hidden, as nothing else then keeps the loader from unmapping it.
add_library(host_plugin MODULE)
target_link_libraries(host_plugin PRIVATE host_ops)
target_link_options(host_plugin PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin.map)
add_executable(test_plugin plugin_host.cpp)
target_link_libraries(test_plugin PRIVATE ${CMAKE_DL_LIBS})

foreach(target host_ops test_lifetime host_plugin test_plugin)
  tapegrad_compile_options(${target})
  target_compile_options(${target} PRIVATE -O0)
endforeach()
add_custom_target(test_host DEPENDS test_lifetime host_plugin test_plugin)

add_test(NAME "host: ops run before main" COMMAND test_lifetime start)
add_test(NAME "host: ops run while threads and the program end" COMMAND test_lifetime exit)
add_test(NAME "host: the first op may run in a global's destructor" COMMAND test_lifetime only_at_exit)
add_test(NAME "host: a tape may be static" COMMAND test_lifetime tape)
add_test(NAME "host: ops run in a forked child" COMMAND test_lifetime fork)
add_test(NAME "host: a plugin is closed 200 times" COMMAND test_plugin $<TARGET_FILE:host_plugin>)
