# Fetching from sources and delivering to targets. The controller adds these stages to a job that needs them.
devices:
  transfer:
    devices:
      carrier: {function: transfer, slots: 4}  # They mostly wait, so the number of cores is no measure.
