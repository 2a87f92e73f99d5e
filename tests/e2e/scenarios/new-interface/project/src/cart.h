#pragma once

class Cart {
public:
    void add(long cents, int quantity);
    long total() const;

private:
    long cents_ = 0;
};
