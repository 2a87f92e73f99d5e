cmake_minimum_required(VERSION 3.16)
project(router CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
add_compile_options(-Wall -Wextra -Werror)

add_library(router src/router.cpp)
target_include_directories(router PUBLIC src)

enable_testing()
add_executable(router_test tests/router_test.cpp)
target_link_libraries(router_test PRIVATE router)
foreach(name exact_path parameters unknown_path)
  add_test(NAME ${name} COMMAND router_test ${name})
endforeach()
