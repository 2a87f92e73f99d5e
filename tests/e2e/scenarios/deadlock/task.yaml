prompt: The test hangs. Find out why, and fix it.
outcomes: [verified]
check: |
  c++ -std=c++17 -pthread -Isrc check.cpp src/*.cpp -o check
  timeout 30 ./check
