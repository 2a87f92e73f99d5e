#include <cassert>
#include <memory>
#include <type_traits>

#include "cart.h"
#include "discount.h"

struct Halve : Discount {
    long apply(long cents) const override { return cents / 2; }
};

int main() {
    static_assert(std::is_abstract_v<Discount> && std::has_virtual_destructor_v<Discount>);
    Cart cart;
    cart.add_discount(std::make_unique<AmountOff>(200));
    assert(cart.total() == 0);
    cart.add(500, 2);
    assert(cart.total() == 800);
    cart.add_discount(std::make_unique<Halve>());
    assert(cart.total() == 400);
}
