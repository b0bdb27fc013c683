"""Is it there, is it that shape, and is it used?"""

from refute.claims.study.pack import STUDY
from refute.harness import declare_study

test_decodable, test_shape, test_used = declare_study(STUDY)
