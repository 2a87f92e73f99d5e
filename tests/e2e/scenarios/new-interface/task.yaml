prompt: |
  Add discounts. In src/discount.h, declare an interface Discount with
  `long apply(long cents) const`, and one implementation, `AmountOff(long cents)`, which never
  goes below zero. `Cart::add_discount(std::unique_ptr<Discount>)` adds one, and `total()`
  applies them in the order that they were added. Add tests.
outcomes: [verified]
check: |
  c++ -std=c++17 -pthread -Isrc check.cpp src/*.cpp -o check
  timeout 30 ./check
