cmake_minimum_required(VERSION 3.16)
project(tally CXX)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Werror)

add_library(tally src/tally.cpp)
target_include_directories(tally PUBLIC src)

enable_testing()
add_executable(tally_test tests/tally_test.cpp)
target_link_libraries(tally_test PRIVATE tally)
add_test(NAME tally_test COMMAND tally_test)
