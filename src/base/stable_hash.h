#pragma once

#include <cstdint>
#include <string_view>

namespace berth {

/// Folds `text` into `seed`. Unlike the standard and Abseil hashes it is the same on every run and machine, so it
/// may reach decisions and reports: FNV-1a, with SplitMix64's finish to spread the low bits.
constexpr std::uint64_t stable_hash(std::uint64_t seed, std::string_view text) {
  std::uint64_t hash = seed ^ 0xcbf29ce484222325U;
  for (const char letter : text) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
  }
  hash = (hash ^ (hash >> 30U)) * 0xbf58476d1ce4e5b9U;
  hash = (hash ^ (hash >> 27U)) * 0x94d049bb133111ebU;
  return hash ^ (hash >> 31U);
}

}  // namespace berth
