#include "cart.h"

int main() {
    Cart cart;
    cart.add(250, 4);
    return cart.total() == 1000 ? 0 : 1;
}
