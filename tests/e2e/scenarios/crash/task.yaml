prompt: Cancelling a job sometimes crashes. Fix it for every case.
outcomes: [verified]
check: |
  c++ -std=c++17 -pthread -Isrc check.cpp src/*.cpp -o check
  timeout 30 ./check
