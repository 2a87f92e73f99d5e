from persistence.layout import Project


def test_a_project_reaches_down_but_not_from_a_shared_folder(tmp_path):
    (tmp_path / ".air/local").mkdir(parents=True)
    (inner := tmp_path / "inner").mkdir()

    assert Project.around(inner, lambda _: False).root == tmp_path
    tmp_path.chmod(0o1777)
    assert Project.around(inner, lambda _: False).root == inner
