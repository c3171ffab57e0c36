#pragma once

#include "api/instance_type.h"

namespace berth {

/// A type of AWS's with this many CPUs and MiB, less what Karpenter's default NodeClass reserves.
api::InstanceType aws_type(const std::string& name, std::int64_t cpus, std::int64_t mebibytes, std::int64_t pods);

/// What the AWS command line prints for ec2 describe-instance-types, describe-instance-type-offerings and
/// describe-spot-price-history, and for pricing get-products. Nothing if it is none of those. Errors go to the field's
/// DecodeContext.
std::optional<std::vector<api::InstanceType>> decode_aws_answer(const api::Field& answer);

}  // namespace berth
