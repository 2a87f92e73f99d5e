cmake_minimum_required(VERSION 3.16)
project(cart CXX)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Werror)

add_library(cart src/cart.cpp)
target_include_directories(cart PUBLIC src)

enable_testing()
add_executable(cart_test tests/cart_test.cpp)
target_link_libraries(cart_test PRIVATE cart)
add_test(NAME cart_test COMMAND cart_test)
