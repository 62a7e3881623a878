"""Generated from protos/armsight/v1 by .ci/protos. Do not edit."""
