// A filter that keeps pods off the nodes whose label example.com/retiring is set, unless they belong to a Job.

#include "api/field.h"
#include "engine/sieve.h"

namespace berth::plugins {
namespace {

class Retiring final : public Filter {
 public:
  explicit Retiring(std::string label) : label_(std::move(label)) {}

  // All nodes at once: the test starts with every node, and loses those that have the label.
  void filter(const Cycle& cycle, Sieve& sieve) override {
    if (cycle.shape.owner->kind != api::WorkloadKind::job) {
      sieve.add({}) -= cycle.cluster.nodes().topology(label_).labelled();
    }
  }

  [[nodiscard]] std::string reason(const Cycle& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) were retiring";
  }

  [[nodiscard]] std::string detail(const Cycle& cycle, std::size_t /*tag*/, NodeId node) const override {
    return label_ + "=" + *cycle.cluster.nodes()[node].meta.labels->find(label_);
  }

 private:
  std::string label_;
};

}  // namespace

std::unique_ptr<Plugin> make_retiring(const api::Field& args) {
  args.allow({"label"});
  return std::make_unique<Retiring>(args["label"] ? args["label"].string() : "example.com/retiring");
}

}  // namespace berth::plugins
