"""Instance types and prices from each source. The types and their prices are made up."""

import json

import pytest
from objects import ZONE, berth, deployment, node, pod, running

TYPE, CAPACITY = "node.kubernetes.io/instance-type", "karpenter.sh/capacity-type"
HEADER = "name,pricePerHour,cpu,memory"
TABLE = f"{HEADER}\nq1.small,0.125,3.5,16Gi\n"
SIZE = {"cpu": "3500m", "memory": "16Gi", "pods": "110"}
KARPENTER = "karpenter_cloudprovider_instance_type"


def machine(name, instance_type="q1.small", zone="a", capacity="on-demand"):
    return node(name, labels={TYPE: instance_type, ZONE: zone, CAPACITY: capacity})


def busy(*nodes):
    return [*nodes, *running(deployment("web", len(nodes), "3"), [one["metadata"]["name"] for one in nodes])]


def node_pool():
    reference = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
    requirements = [{"key": CAPACITY, "operator": "In", "values": ["on-demand"]}]
    spec = {"template": {"spec": {"nodeClassRef": reference, "requirements": requirements}}}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "default"}, "spec": spec}


def offering(price, zone="a", capacity="on-demand", metric="price_estimate", name="q1.small"):
    labels = f'capacity_type="{capacity}",instance_type="{name}",zone="{zone}"'
    return f"{KARPENTER}_offering_{metric}{{{labels}}} {price}\n"


def size_metrics(name="q1.small"):
    values = {"cpu_cores": "4", "memory_bytes": "1.7179869184e+10"}
    return "".join(f'{KARPENTER}_{metric}{{instance_type="{name}"}} {value}\n' for metric, value in values.items())


def node_metrics(name, price, is_spot=0):
    labels = f'{{arch="amd64",instance="{name}",instance_type="q1.small",node="{name}",region="r"}}'
    return f"node_total_hourly_cost{labels} {price}\nkubecost_node_is_spot{labels} {is_spot}\n"


def description(name="q1.small", architecture="x86_64", **fields):
    return {
        "InstanceType": name,
        "ProcessorInfo": {"SupportedArchitectures": [architecture]},
        "VCpuInfo": {"DefaultVCpus": 4},
        "MemoryInfo": {"SizeInMiB": 16384},
        "NetworkInfo": {"MaximumNetworkInterfaces": 4, "Ipv4AddressesPerInterface": 15},
    } | fields


def product(price, family="Compute Instance", **changes):
    plain = {"instanceType": "q1.small", "regionCode": "r", "operatingSystem": "Linux", "tenancy": "Shared"}
    plain |= {"preInstalledSw": "NA", "capacitystatus": "Used"}
    term = {"priceDimensions": {"A.B.C": {"unit": "Hrs", "pricePerUnit": {"USD": price}}}}
    return json.dumps(
        {"product": {"productFamily": family, "attributes": plain | changes}, "terms": {"OnDemand": {"A.B": term}}}
    )


def spot_price(price, timestamp="2026-01-02T00:00:00+00:00", system="Linux/UNIX"):
    where = {"InstanceType": "q1.small", "AvailabilityZone": "a", "ProductDescription": system}
    return where | {"SpotPrice": price, "Timestamp": timestamp}


@pytest.fixture
def lists(tmp_path):
    """The flags for these price lists, each of which is bytes, text or JSON."""

    def write(*contents):
        flags = []
        for number, content in enumerate(contents):
            content = json.dumps(content) if isinstance(content, dict) else content
            (tmp_path / f"list-{number}").write_bytes(content.encode() if isinstance(content, str) else content)
            flags += ["--instance-types", tmp_path / f"list-{number}"]
        return flags

    return write


def snapshot(flags):
    return berth("snapshot", "-f", "-", *flags, given=[machine("one")])


def kept(flags):
    done = snapshot(flags)
    assert done.returncode == 0, done.stderr
    return {item["metadata"]["name"]: item for item in json.loads(done.stdout)["items"] if item["kind"] != "Node"}


def offerings(flags):
    listed = kept(flags)["q1.small"]["spec"].get("offerings", [])
    return {(one["capacityType"], one["zone"]): one["pricePerHour"] for one in listed}


def cost(given, flags=()):
    """The answer, which must be the same from a snapshot."""
    done = berth("cost", "-f", "-", "-o", "json", *flags, given=given)
    assert done.stdout, done.stderr
    saved = berth("snapshot", "-f", "-", *flags, given=given).stdout
    assert berth("cost", "-f", "-", "-o", "json", given=saved).stdout == done.stdout
    return json.loads(done.stdout)


SPREADSHEETS = {
    "plain": TABLE,
    "byte order mark and CRLF": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "CR": TABLE.replace("\n", "\r"),
    "UTF-16 with tabs": TABLE.replace(",", "\t").encode("utf-16"),
    "semicolons": "sep=;\nname;pricePerHour;cpu;memory\nq1.small;0,125 $;3,5;16Gi",
    "quotes and units": f'{HEADER}\n"q1.small"," $0.125 ","3,500m","16 GiB"\n',
    "blank rows and columns": f"# Ours\n\n{HEADER},,\n,,,,,\nq1.small,1.25E-01,3.5,16Gi,,\n,,,,,\n",
    "order and case": "Memory,CPU,Price per hour,Instance Type\n16Gi,3.5,0.125,q1.small\n",
    "notes": f'{HEADER},notes\nq1.small,0.125,3.5,16Gi,"a ""good"" one,\nso far"\n',
    "a title": f"Our prices,,,\n{TABLE}",
    "thousands with a comma": f'{HEADER}\nq1.small,0.125,3.5,"16,384Mi"\n',
    "thousands with a point": "name;pricePerHour;cpu;memory\nq1.small;0,125;3.500m;16.384Mi\n",
    "a count with decimals": "name;pricePerHour;cpu;memory;pods\nq1.small;0,125;3,50;16Gi;110,00\n",
}


@pytest.mark.parametrize("form", SPREADSHEETS)
def test_a_table_is_read_as_spreadsheets_save_it(lists, form):
    spec = kept(lists(SPREADSHEETS[form]))["q1.small"]["spec"]
    assert (spec["allocatable"], [one["pricePerHour"] for one in spec["offerings"]]) == (SIZE, [0.125])


@pytest.mark.parametrize(("written", "meant"), [("x86_64", "amd64"), ("aarch64", "arm64"), ("ARM64", "arm64")])
def test_an_architecture_gets_the_name_that_nodes_have(lists, written, meant):
    labels = kept(lists(f"{HEADER},arch\nq1.small,1,4,16Gi,{written}\n"))["q1.small"]["metadata"]["labels"]
    assert labels == {"kubernetes.io/arch": meant}


@pytest.mark.parametrize("title", ["Spot price", "spotPrice", "gpu", "GPUs"])
def test_a_column_of_prices_or_devices_is_not_silently_taken_for_a_label(lists, title):
    assert f'"{title}"' in snapshot(lists(f"{HEADER},{title}\nq1.small,2,4,16Gi,1\n")).stderr


REFUSALS = [
    ("", ":1: expected a row of column names"),
    ("name,price,cpu,memory\nq1.small,1,4,16Gi", ':1: there is no column "pricePerHour"'),
    ("name,pricePerHour,vCPU,memory\nq1.small,1,4,16Gi", ':1: there is no column "cpu"'),
    (f"{HEADER},CPU\nq1.small,1,4,16Gi,4", ':1: the column "CPU" is there twice'),
    (f"{HEADER}\n\nq1.small,0,125,4,16Gi", ":3: the row has 5 cells"),
    (f"{HEADER}\nq1.small,€1,4,16Gi", ":2: pricePerHour: expected a price in dollars"),
    (f"{HEADER}\nq1.small,-1,4,16Gi", ":2: pricePerHour: expected a price in dollars"),
    (f"{HEADER}\nq1.small,#N/A,4,16Gi", ":2: pricePerHour: expected a price in dollars"),
    (f"{HEADER}\nq1.small,1,4,16", "give it a unit"),
    (f'{HEADER}\n"q1.small,1,4,16Gi', ":2: a quote is never closed"),
    (f"{TABLE}q1.small,1,3.5,16Gi", ":3: an earlier row has another price"),
    (f"{HEADER},pods\nq1.small,1,4,16Gi,1.000", ":2: pods: "),
    (b"PK\3\4\0\0", "workbook"),
    ("# TYPE up gauge\nup 1\n", "there is no price"),
    ("# HELP\n\n" + offering(1)[:-9], ":3: this is no sample"),
    ({"Reservations": []}, "this JSON is no answer"),
    ({"PriceList": [product("1"), product("2", regionCode="other")]}, "ask for one region"),
    ({"InstanceTypeOfferings": [{"InstanceType": "q1.small", "LocationType": "region"}]}, "--location-type"),
]


@pytest.mark.parametrize(("content", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_a_bad_list_is_refused_by_name(lists, content, message):
    done = snapshot(lists(content))
    assert (done.returncode, message in done.stderr, "list-0" in done.stderr) == (2, True, True), done.stderr


ANYWHERE, SPOT = {("on-demand", ""): 0.125}, {("spot", "a"): 0.05}
SAVED_SERIES = {"__name__": f"{KARPENTER}_offering_price_estimate", "instance_type": "q1.small"}
SAVED_SERIES |= {"capacity_type": "spot", "zone": "of-the-scraper", "exported_zone": "a"}
OTHER_PRODUCTS = [{"operatingSystem": "Windows"}, {"tenancy": "Dedicated"}, {"preInstalledSw": "SQL Web"}]
METAL = "Compute Instance (bare metal)"
NO_MACHINE = dict.fromkeys(["operatingSystem", "tenancy", "preInstalledSw", "capacitystatus"], "NA")
HISTORY = [spot_price("0.05"), spot_price("0.09", "2026-01-01T00:00:00.000Z"), spot_price("0.2", system="Windows")]
SOURCES = {
    "spot column": ("name,pricePerHour,spotPricePerHour\nq1.small,0.125,0.05", ANYWHERE | {("spot", ""): 0.05}),
    "rows": ("name,zone,capacityType,pricePerHour\nq1.small,,,0.125\nq1.small,a,Spot,0.05", ANYWHERE | SPOT),
    "Karpenter": (offering(0.05, capacity="spot") + offering(0, "b", "spot") + offering(1, capacity="reserved"), SPOT),
    "OpenCost": (node_metrics("one", 0.0625) + node_metrics("two", 0.1875) + node_metrics("three", "NaN"), ANYWHERE),
    "Prometheus": ({"data": {"result": [{"metric": SAVED_SERIES, "value": [1, "0.05"]}]}}, SPOT),
    "products": ({"PriceList": [product("0.1250"), *(product("9", **other) for other in OTHER_PRODUCTS)]}, ANYWHERE),
    "a surcharge": ({"PriceList": [product("0.125"), product("0.02", "", **NO_MACHINE)]}, ANYWHERE),
    "metal": ({"PriceList": [product("0.125", METAL, tenancy="Dedicated")]}, ANYWHERE),
    "spot history": ({"SpotPriceHistory": HISTORY}, SPOT),
    "PowerShell": (json.dumps({"SpotPriceHistory": HISTORY}).encode("utf-16"), SPOT),
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_source_gives_its_prices(lists, source):
    content, expected = SOURCES[source]
    assert offerings(lists(content)) == expected


def test_a_description_gives_what_pods_may_use(lists):
    gpus = {"Gpus": [{"Name": "Z1", "Manufacturer": "NVIDIA", "Count": 2}]}
    types = kept(lists({"InstanceTypes": [description(GpuInfo=gpus), description("mac9.metal", "arm64_mac")]}))
    # 16384 MiB, less 7.5%, 11 for each pod, 255 and 100.
    size = {"cpu": "3920m", "memory": "14162Mi", "pods": "58", "nvidia.com/gpu": "2"}
    assert {name: one["spec"]["allocatable"] for name, one in types.items()} == {"q1.small": size}


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ([TABLE], [0.125, 0.125, None]),
        ([TABLE, "name,pricePerHour\nq1.small,0.5"], [0.5, 0.5, None]),
        ([offering(0.25) + offering(0.05, capacity="spot")], [0.25, None, 0.05]),
        ([node_metrics("n1", 0.25) + node_metrics("n2", 0.75) + node_metrics("n3", 0.05, 1)], [0.25, 0.75, 0.05]),
        (
            [{"PriceList": [product("0.125")]}, {"InstanceTypes": [description()]}, {"SpotPriceHistory": HISTORY}],
            [0.125, 0.125, 0.05],
        ),
    ],
)
def test_the_bill_counts_each_priced_node_and_names_the_others(lists, contents, expected):
    bill = cost(busy(machine("n1"), machine("n2", zone="b"), machine("n3", capacity="spot")), lists(*contents))["bill"]
    assert bill["perMonth"] == pytest.approx(730 * sum(filter(None, expected)))
    assert bill["unpriced"] == [f"n{number}" for number, price in enumerate(expected, 1) if price is None]


@pytest.mark.parametrize("command", ["cost", "plan"])
def test_nodes_that_all_lack_a_price_are_not_free(lists, command):
    given = [*busy(machine("odd-one", "q1.odd")), pod("new", "100m")]
    done = berth(command, "-f", "-", *lists(TABLE), given=given)
    told = done.stdout + done.stderr
    assert "$0" not in told
    assert "odd-one" in told


@pytest.mark.parametrize("contents", [[], ["name,cpu,memory\nq1.small,4,16Gi"]])
def test_without_prices_there_are_no_dollars(lists, contents):
    given = [*busy(machine("one"), machine("two")), node_pool()]
    told = berth("cost", "-f", "-", *lists(*contents), given=given).stdout
    assert "8 CPUs and 32 GiB" in told
    assert "$" not in told
    assert cost(given, lists(*contents))["pricePerHour"] is None


@pytest.mark.parametrize(
    "contents",
    [
        [f"{TABLE}q1.tiny,0.01,1,2Gi\nq1.big,1,32,128Gi\n"],
        [size_metrics() + offering(0.125) + offering(0.01, "b") + offering(0, "b", metric="available")],
        [{"InstanceTypes": [description()]}, {"PriceList": [product("0.125")]}],
    ],
)
def test_a_plan_buys_the_cheapest_type_that_fits_and_is_on_sale(lists, contents):
    done = berth("plan", "-f", "-", "-o", "json", *lists(*contents), given=[node_pool(), pod("web", "3")])
    assert json.loads(done.stdout)["bill"]["perMonthAdded"] == pytest.approx(730 * 0.125)


def test_metrics_do_not_prove_that_a_type_has_no_gpu(lists):
    training = pod("training")
    training["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": "1"}
    flags = lists(size_metrics("g99.large") + offering(1, name="g99.large"))
    done = berth("explain", "training", "-f", "-", *flags, given=[node_pool(), training])
    assert "describe-instance-types" in done.stdout + done.stderr
