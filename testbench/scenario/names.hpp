// The words for enumerated settings, in scenarios and in results.
#pragma once

#include <string_view>

#include "weir/scenario/scenario.hpp"

namespace weir {

template <typename T>
struct Named {
  std::string_view name;
  T value;
};

inline constexpr Named<LinkType> link_names[] = {{"roce", LinkType::roce},
                                                 {"infiniband", LinkType::infiniband}};

inline constexpr Named<Service> service_names[] = {
    {"rc", Service::rc}, {"uc", Service::uc}, {"ud", Service::ud}};

inline constexpr Named<Verb> verb_names[] = {{"write", Verb::write},
                                             {"send", Verb::send},
                                             {"read", Verb::read},
                                             {"write-imm", Verb::write_immediate},
                                             {"send-imm", Verb::send_immediate},
                                             {"fetch-add", Verb::fetch_add},
                                             {"compare-swap", Verb::compare_swap}};

inline constexpr Named<ReplayMode> mode_names[] = {
    {"causal", ReplayMode::causal}, {"timed", ReplayMode::timed}, {"wire", ReplayMode::wire}};

inline constexpr Named<Pattern> pattern_names[] = {{"flow", Pattern::flow},
                                                   {"incast", Pattern::incast},
                                                   {"permutation", Pattern::permutation},
                                                   {"uniform", Pattern::uniform},
                                                   {"all-to-all", Pattern::all_to_all}};

inline constexpr Named<bool> forwarding_names[] = {{"cut-through", true},
                                                   {"store-and-forward", false}};

inline constexpr Named<Trust> trust_names[] = {{"dscp", Trust::dscp}, {"pcp", Trust::pcp}};

inline constexpr Named<Encapsulation> encapsulation_names[] = {
    {"ipv4", Encapsulation::roce_v2_ipv4},
    {"ipv6", Encapsulation::roce_v2_ipv6},
    {"rocev1", Encapsulation::roce_v1}};

/// The first name that `value` has.
template <typename Names, typename T>
constexpr std::string_view name_in(const Names& names, const T& value) {
  for (const auto& named : names) {
    if (named.value == value) return named.name;
  }
  return {};
}

}  // namespace weir
