from tests.support import RECORD, profile


def test_a_layer_in_a_branch_is_known_by_its_weights():
    graph = profile("problems/cond_module", RECORD).default_method.graph
    inside = [graph.module[node] for node in range(len(graph)) if graph.parent[node] >= 0]
    assert inside == ["t1", "", "t2", "f1", "", "f2"]
