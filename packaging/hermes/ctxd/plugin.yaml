name: ctxd
version: "1.0.0"
description: Reports the context window, provider errors and request sizes to the local ctxd daemon
provides_hooks:
  - pre_api_request
  - post_api_request
  - api_request_error
  - post_compaction
  - on_session_finalize
  - on_session_reset
