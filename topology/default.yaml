# The tree that `oakgall up` runs when it is given no file, and that `extends: default` builds on.
# Each part declares one subtree and the commands that use it. A device has one slot for each core.
extends:
  - default/press.yaml
  - default/converter.yaml
  - default/scanning.yaml
  - default/capture.yaml
  - default/transfer.yaml
  - default/renditions.yaml

devices:
  custom: {function: custom}
  health:
    devices:
      probe: {function: probe}

flows:
  probe:
    help: Gives its input back unchanged, for health checks and load tests.
    params: {sleep: {}}
    stages:
      - {run: probe, with: {sleep: $sleep}, timeout: 1d}
