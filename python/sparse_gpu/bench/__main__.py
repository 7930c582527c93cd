import sys

from sparse_gpu.bench import main

sys.exit(main())
