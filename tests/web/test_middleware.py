import pytest


@pytest.mark.parametrize("route", ["/api/jobs", "/api/predict", "/api/files", "/api/files/check"])
def test_wrong_content_type_returns_415(shared_client, route):
    response = shared_client.post(route, content='{"fasta": "MKV"}', headers={"Content-Type": "text/plain"})
    assert response.status_code == 415
    assert "got 'text/plain'" in response.json()["detail"]


def test_non_loopback_host_header_returns_400(shared_client):
    assert shared_client.get("/", headers={"host": "elsewhere.example"}).status_code == 400
