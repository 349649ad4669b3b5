# This device fetches from sources and delivers to targets. The controller adds those stages to jobs that need them.
devices:
  transfer:
    devices:
      carrier: {function: transfer, slots: 4}  # Transfers mostly wait, so the number of cores does not matter.
