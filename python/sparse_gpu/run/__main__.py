import sys

from sparse_gpu.run import main

sys.exit(main())
