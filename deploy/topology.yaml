# The default tree, with OCR on hosts of its own.
extends: default

hosts:
  main: {address: "${OAKGALL_MAIN}"}
certificates: "${OAKGALL_CERTIFICATES}"

devices:
  scanning:
    devices:
      reading:
        devices:
          ocr: {host: ocr}
