from api_schema import PATH, ask_api_servers


def test_the_fields_that_berth_knows_are_those_of_the_api_servers(tmp_path):
    assert PATH.read_text() == ask_api_servers(tmp_path), "run scripts/api_schema.py"
