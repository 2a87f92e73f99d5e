cmake_minimum_required(VERSION 3.16)
project(probe CXX)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Werror)

add_library(probe src/probe.cpp)
target_include_directories(probe PUBLIC src)

enable_testing()
add_executable(probe_test tests/probe_test.cpp)
target_link_libraries(probe_test PRIVATE probe)
add_test(NAME probe_test COMMAND probe_test)
add_test(NAME on_the_bench COMMAND probe_test /dev/probe0)
