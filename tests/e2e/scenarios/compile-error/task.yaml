prompt: The project does not compile. Fix it, and keep to what the header promises.
outcomes: [verified]
check: |
  c++ -std=c++17 -pthread -Isrc check.cpp src/*.cpp -o check
  timeout 30 ./check
