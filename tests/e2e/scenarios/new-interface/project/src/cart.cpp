#include "cart.h"

void Cart::add(long cents, int quantity) { cents_ += cents * quantity; }

long Cart::total() const { return cents_; }
