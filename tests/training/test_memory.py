import pytest

from rownet.training.memory import cgroup_limits

SYSTEMD = {"user.slice/memory.max": "900\n", "user.slice/job.scope/memory.max": "max\n"}
SLURM = {"memory/slurm/job_7/memory.limit_in_bytes": "500\n", "cpu/other/memory.max": "1\n"}


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/\n", {"memory.max": "700\n"}, [700]),
        ("0::/user.slice/job.scope\n", SYSTEMD, [900]),
        ("5:cpu:/other\n4:memory:/slurm/job_7/step_0\n0::/\n", SLURM, [500]),
        ("4:memory:/docker/unseen\n", {"memory/memory.limit_in_bytes": "300\n"}, [300]),
        ("0::/\n", {}, []),
    ],
)
def test_a_cap_is_found_on_any_group_above_the_process(tmp_path, memberships, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": memberships}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cgroup_limits(tmp_path)) == expected
