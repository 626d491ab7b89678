// Linking this with main.cpp shows that the headers define nothing twice.
#include <twill/twill.hpp>

double total(const twill::Tensor& t) { return twill::sum(t).item(); }
