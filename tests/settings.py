"""The product's settings on a scratch data folder, so that no test touches a real one."""

import atexit
import os
import re
import shutil
import tempfile

test_database = os.environ.get("CALLBOARD_TEST_DATABASE_URL")
test_redis = os.environ.get("CALLBOARD_TEST_REDIS_URL")
for name in list(os.environ):
    if re.match("CALLBOARD_(?!TEST_)|OLLAMA_HOST|DATABASE_URL|REDIS_URL", name):
        del os.environ[name]
os.environ["TZ"] = "UTC"
os.environ["CALLBOARD_DATA_DIR"] = tempfile.mkdtemp(prefix="callboard-test-")
atexit.register(shutil.rmtree, os.environ["CALLBOARD_DATA_DIR"], ignore_errors=True)
if test_database:
    os.environ["DATABASE_URL"] = test_database
if test_redis:
    os.environ["REDIS_URL"] = test_redis

from chatsite.settings import *  # noqa: E402, F403
from chatsite.settings import DATA_DIR, DATABASES  # noqa: E402

if not test_database:
    # A file, as in use: an in-memory database locks differently between threads.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
