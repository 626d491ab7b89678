#include "twill/support/sha256.hpp"

#include <random>
#include <string>

#include "catch.hpp"

using namespace twill;

TEST_CASE("SHA-256 gives the digest that FIPS 180-4 publishes for abc") {
  CHECK(sha256("abc") ==
        Sha256{0xba7816bf, 0x8f01cfea, 0x414140de, 0x5dae2223, 0xb00361a3, 0x96177a9c, 0xb410ff61, 0xf20015ad});
}

TEST_CASE("The portable SHA-256 agrees with the one that this processor uses") {
  std::mt19937 random(1);
  std::string blocks(5 * detail::sha::block_size, 0);
  for (char& byte : blocks) byte = static_cast<char>(random());

  Sha256 portable = detail::sha::initial_state;
  Sha256 usual = portable;
  detail::sha::absorb_portably(portable, blocks);
  detail::sha::absorb(usual, blocks);
  CHECK(portable == usual);
}
