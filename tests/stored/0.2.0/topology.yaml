extends: default
retention: 36500d
sources:
  docs: {type: folder, path: ./documents}
targets:
  out: {type: folder, path: ./delivered}
