import subprocess
import sys


def test_no_client_or_framework_is_imported_before_it_is_needed():
    modules = "crawlmill.atomic, crawlmill.rows, crawlmill.settings, crawlmill.storage"
    program = f"import sys, {modules}; crawlmill.storage.exists('.'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"apache_beam", "boto3", "numpy", "pyarrow", "requests", "torch"} & set(loaded)
