cmake_minimum_required(VERSION 3.16)
project(queue CXX)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Werror)

add_library(queue src/queue.cpp)
target_include_directories(queue PUBLIC src)

enable_testing()
add_executable(queue_test tests/queue_test.cpp)
target_link_libraries(queue_test PRIVATE queue)
add_test(NAME queue_test COMMAND queue_test)
