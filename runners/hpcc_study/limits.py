"""How large an input may be. Each limit is far above real use; docs/reference/limits.md states them."""

MAX_CONFIG_BYTES = 1 << 20
MAX_OUTPUT_BYTES = 256 << 20
MAX_STORED_BYTES = 64 << 20
MAX_INPUT_FILES = 100_000
MAX_LAUNCHES = 1_000_000
MAX_LIST_LENGTH = 10_000
MAX_NODES = 100_000
MAX_THREADS = 4096
MAX_ROUNDS = 1000
MAX_RUNTIMES = 32
MAX_SWEEPS = 1000
MAX_VARIANTS = 256
MAX_NAME_LENGTH = 64
MAX_ROLES = 16
MAX_SCRIPT_BYTES = 256 << 10
MAX_TOKEN_DAYS = 32
MAX_RUN_BYTES = 16 << 20  # of the lines that a format reads, in one imported run
