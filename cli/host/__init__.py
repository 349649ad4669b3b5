"""Runs a host: `oakgall up` and `oakgall join`, with reloads and standby."""
