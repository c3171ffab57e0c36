// The moves against a lack of resources or of volumes.

#include <fmt/format.h>

#include <algorithm>

#include "advice/explain/diagnosis.h"
#include "advice/fixes/move.h"
#include "api/resources.h"

namespace berth {
namespace {

using Moves = std::vector<Move>;

/// A request is lowered to a whole number of these.
std::int64_t grain_of(const std::string& resource) {
  constexpr std::string_view huge_pages = "hugepages-";
  if (api::is_huge_pages(resource)) {
    return std::max<std::int64_t>(
        1, api::Quantity::parse(resource.substr(huge_pages.size())).value_or(api::Quantity()).units());
  }
  if (api::is_in_bytes(resource)) {
    return std::int64_t{1} << 20U;
  }
  return resource == api::cpu ? 10 : 1;
}

/// Only CPU, memory and storage can have a limit above their request.
void cap(const std::string& resource, api::Quantity most, api::ResourceList& requests, api::ResourceList& limits) {
  if (requests.value_or(resource, {}) > most) {
    requests[resource] = most;
    if (limits.contains(resource) && (api::is_extended(resource) || api::is_huge_pages(resource))) {
      limits[resource] = most;
    }
  }
}

/// Lowers the largest requests first, and alike, until the pod asks for no more than `room`. False if that cannot be.
bool lower(const std::string& resource, std::int64_t room, api::Containers& containers) {
  const std::int64_t grain = grain_of(resource);
  const std::int64_t net = room - api::to_amount(resource, containers.overhead.value_or(resource, {}));
  const auto capped = [&](std::int64_t grains) {
    api::Containers edited = containers;
    for (api::Container& container : edited.list) {
      cap(resource, api::to_quantity(resource, Wide{grains} * grain), container.requests, container.limits);
    }
    return edited;
  };
  const api::Quantity whole = api::to_quantity(resource, Wide{std::max<std::int64_t>(0, net / grain)} * grain);
  std::int64_t fitting = 0;
  for (std::int64_t too_many = (net / grain) + 1; too_many - fitting > 1;) {
    const std::int64_t middle = fitting + ((too_many - fitting) / 2);
    (api::total_requests(capped(middle), {}).value_or(resource, {}) <= whole ? fitting : too_many) = middle;
  }
  containers = capped(fitting);
  cap(resource, whole, containers.pod_requests, containers.pod_limits);
  return fitting > 0;
}

/// Whether the manifest has each container whose requests differ between the two.
bool can_be_written(const api::Containers& before, const api::Containers& after, const api::Containers& written) {
  return std::ranges::equal(before.list, after.list, [&](const api::Container& old, const api::Container& lowered) {
    return old == lowered || std::ranges::count(written.list, old.name, &api::Container::name) > 0;
  });
}

/// Makes the move that lowers one request of one pod to fit any room.
struct Lowering {
  std::string resource;
  std::int64_t asked;
  Shared<api::Containers> before;
  Shared<api::Containers> written;

  std::optional<Move> operator()(std::int64_t room) const {
    api::Containers after = *before;
    if (resource == api::pods || !lower(resource, room, after) || !can_be_written(*before, after, *written)) {
      return std::nullopt;
    }
    const std::int64_t left = api::to_amount(
        resource, api::total_requests(after, {.with_pod_level = true, .with_overhead = true}).value_or(resource, {}));
    if (left >= asked) {
      return std::nullopt;
    }
    const auto tenths_cut = static_cast<int>(Wide{asked - left} * 10 / asked);
    return Move{
        .kind = "request",
        .cost = 2 + tenths_cut,
        .words = fmt::format("lower the pod's request for {} from {} to {}", resource,
                             api::format_amount(resource, asked), api::format_amount(resource, left)),
        .action = editing(&api::PodSpec::containers,
                          [name = resource, room](api::Containers& edited) { lower(name, room, edited); }),
        .caveat = api::qos_class(*before) != api::qos_class(after) ? "Its QoS class is then no longer Guaranteed." : "",
        .room = room,
        .resized = *this};
  }
};

void add_lowerings(const RefusedPod& refused, const Demand& demand, std::int64_t room, Moves& moves) {
  constexpr std::int64_t absurd = 8;
  const std::string& name = refused.cluster.resources().name(demand.resource);
  const Lowering lowering{.resource = name,
                          .asked = demand.asked,
                          .before = refused.pod.shape->spec->containers,
                          .written = refused.written.containers};
  if (auto move = lowering(room)) {
    moves.push_back(std::move(*move));
  }
  // 500 for 500m, or 512Gi for 512Mi.
  const std::int64_t meant = demand.asked / (name == api::cpu ? 1000 : 1024);
  const bool is_slip =
      demand.asked / absurd > refused.cluster.resources()[demand.resource].allocatable[index(refused.node)] &&
      meant >= 5 * grain_of(name) && meant <= room;
  if (auto move = is_slip ? lowering(meant) : std::nullopt) {
    moves.push_back({.kind = move->kind,
                     .cost = 1,
                     .words = std::move(move->words),
                     .action = std::move(move->action),
                     .caveat = "The unit of the request looks like a typo. Check the limit too."});
  }
}

Move move_to_enlarge(const RefusedPod& refused, const Demand& demand) {
  constexpr std::int64_t usual_pods = 110;
  const std::string& name = refused.cluster.resources().name(demand.resource);
  const Wide needed = refused.cluster.resources()[demand.resource].requested[index(refused.node)] + demand.asked;
  const Wide usual = refused.cluster.resources()[demand.resource].allocatable[index(refused.node)];
  const bool is_far_larger = usual > 0 && needed > 4 * usual;
  const Wide grain = name == api::memory ? Wide{1} << 30U : 1;
  const api::Quantity size = api::to_quantity(
      name, demand.resource == resource::pods ? needed + usual_pods - 1 : (needed + grain - 1) / grain * grain);
  return {.kind = "shape",
          .cost = is_far_larger ? 8 : 3,
          .words = fmt::format("with {} {}", api::format_quantity(name, size), name),
          .action = action::ShapeNode{refused.cluster.nodes().name(refused.node),
                                      [name, size](api::Node& node) { node.allocatable[name] = size; }}};
}

void rename_resource(const std::string& from, const std::string& to, api::Containers& containers) {
  for (api::Container& container : containers.list) {
    for (api::ResourceList* list : {&container.requests, &container.limits}) {
      if (list->contains(from)) {
        const api::Quantity amount = list->value_or(from, {});
        list->erase(from);
        (*list)[to] = amount;
      }
    }
  }
}

void add_substitutions(const RefusedPod& refused, const Demand& demand, Moves& moves) {
  const std::string& name = refused.cluster.resources().name(demand.resource);
  for (const auto& [other, size] : node_of(refused).allocatable) {
    if (are_substitutes(name, other) && size != api::Quantity()) {
      moves.push_back({.kind = "substitute",
                       .cost = 4,
                       .words = fmt::format("request {} instead of {}", other, name),
                       .action = editing(&api::PodSpec::containers, std::bind_front(rename_resource, name, other)),
                       .caveat = "A slice has only a part of a GPU's memory and speed; check that the work fits."});
    }
  }
}

Move move_to_renew_claim(const api::PersistentVolumeClaim& claim) {
  api::PersistentVolumeClaim fresh{.meta = {.name = claim.meta.name, .namespace_name = claim.meta.namespace_name},
                                   .spec = {.traits = claim.spec.traits}};
  return {.kind = "new claim",
          .cost = Move::harmful,
          .words = fmt::format("delete the claim {}, and start with a new volume", claim.meta.name),
          .action = action::RenewClaim{std::move(fresh)}};
}

/// Unless its class is only waiting for the pod.
bool needs_volume_by_hand(const Storage& storage, const api::PersistentVolumeClaim& claim) {
  const api::StorageClass* storage_class = storage.class_of(claim);
  const bool will_be_provisioned =
      storage_class != nullptr && storage_class->waits_for_consumer && storage_class->can_provision();
  const bool lacks_its_class = storage_class == nullptr && !claim.spec.traits.class_name().empty();
  return claim.spec.volume_name.empty() && claim.spec.traits.size && !will_be_provisioned && !lacks_its_class;
}

Moves moves_to_create_claim(const RefusedPod& refused, const std::string& name) {
  constexpr Wide gibibyte = Wide{1} << 30U;
  Moves moves;
  for (const auto& [class_name, storage_class] : refused.cluster.storage().all<api::StorageClass>()) {
    const api::VolumeTraits traits{.storage_class = class_name,
                                   .size = api::Quantity::from_units(gibibyte),
                                   .access_modes = api::access::read_write_once};
    moves.push_back(
        {.kind = "claim",
         .cost = storage_class.is_default ? 2 : 3,
         .words = fmt::format("create the claim {}, of class {}", name, class_name),
         .action = action::CreateClaim{{.meta = {.name = name, .namespace_name = refused.pod.shape->namespace_name},
                                        .spec = {.traits = traits}}},
         .caveat = "It was tried with 1Gi; set the size that the pod needs."});
  }
  return moves;
}

}  // namespace

std::vector<Move> moves_against_shortfall(const RefusedPod& refused) {
  Moves moves;
  for (const Demand& demand : refused.pod.shape->demands) {
    const std::int64_t room =
        std::max<std::int64_t>(0, refused.cluster.resources()[demand.resource].free[index(refused.node)]);
    if (demand.resource == refused.refusal.resource && demand.asked - room == refused.refusal.miss) {
      add_lowerings(refused, demand, room, moves);
      add_substitutions(refused, demand, moves);
      if (refused.is_node_new) {
        moves.push_back(move_to_enlarge(refused, demand));
      }
    }
  }
  return moves;
}

std::vector<Move> moves_against_volumes(const RefusedPod& refused) {
  const Storage& storage = refused.cluster.storage();
  const api::Node& node = refused.cluster.nodes()[refused.node];
  const std::string* host = node.meta.labels->find(api::hostname_label);
  Moves moves;
  for (const api::PodVolume& volume : *refused.pod.shape->spec->volumes) {
    const api::PersistentVolumeClaim* claim = storage.claim_of(refused.pod.object.meta, volume);
    if (claim == nullptr && !volume.claim.empty()) {
      return moves_to_create_claim(refused, volume.claim);
    }
    if (claim != nullptr && !volume.claim.empty() && volume_of_gone_node(refused.cluster, *claim) != nullptr) {
      return refused.is_node_new ? Moves() : Moves{move_to_renew_claim(*claim)};
    }
    if (claim != nullptr && needs_volume_by_hand(storage, *claim) && host != nullptr && !refused.is_node_new) {
      const api::StorageClass* storage_class = storage.class_of(*claim);
      const bool is_stuck = storage_class != nullptr && storage_class->can_provision();
      moves.push_back(
          {.kind = "volume",
           .cost = is_stuck ? 9 : 5,
           .words = fmt::format("create a local volume on node {} for the claim {}", node.meta.name, claim->meta.name),
           .action = action::CreateVolume{.claim = *claim, .host = *host},
           .caveat = is_stuck ? "Its class should have made one, so read the claim's events first. The path is to be "
                                "that of a disk on the node."
                              : "Put the path of a disk on that node in place of the one shown."});
    }
  }
  return moves;
}

}  // namespace berth
