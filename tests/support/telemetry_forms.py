"""The same loads of two servers, in each form in which tools export them."""

import json

EPOCHS = [1_710_459_000, 1_710_459_300, 1_710_459_600]
STAMPS = ["2024-03-14T23:30:00Z", "2024-03-14T23:35:00Z", "2024-03-14T23:40:00Z"]
LOADS = {"web": [7.5, 1.25, 9.0], "db": [40.0, 62.5, 51.0]}


def wide(header, row):
    rows = zip(STAMPS, EPOCHS, *LOADS.values(), strict=True)
    lines = (row.format(t=t, e=e, web=web, db=db, n=n) for n, (t, e, web, db) in enumerate(rows))
    return "\n".join([header, *lines])


def long(header, *rows):
    lines = (
        row.format(t=t, e=e, host=host, v=v, id=len(host))
        for host, loads in LOADS.items()
        for t, e, v in zip(STAMPS, EPOCHS, loads, strict=True)
        for row in rows
    )
    return "\n".join([header, *lines])


def prometheus(*metrics):
    result = [
        {
            "metric": {"__name__": metric, "job": "node", "instance": host},
            "values": [[t, str(v + shift)] for t, v in zip(EPOCHS, loads, strict=True)],
        }
        for metric, shift in metrics
        for host, loads in LOADS.items()
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def cloudwatch(**extra):
    results = [
        {"Id": f"m{n}", "Label": host, "Timestamps": STAMPS[::-1], "Values": loads[::-1]}
        for n, (host, loads) in enumerate(LOADS.items())
    ]
    return json.dumps({"MetricDataResults": results, **extra})


def grafana_frames():
    frames = [
        {
            "schema": {
                "fields": [
                    {"name": "Time", "type": "time"},
                    {"name": "Value", "type": "number", "labels": {"instance": host}},
                ]
            },
            "data": {"values": [[t * 1000 for t in EPOCHS], loads]},
        }
        for host, loads in LOADS.items()
    ]
    return json.dumps({"results": {"A": {"frames": frames}}})


SADF = """\
# hostname;interval;timestamp;CPU;%user;%idle
web;300;2024-03-14 23:30:00 UTC;-1;5,00;92,50
web;300;2024-03-14 23:30:00 UTC;0;9,00;11,00
web;300;2024-03-14 23:35:00 UTC;-1;1,00;98,75
web;-1;2024-03-14 23:36:00 UTC;LINUX-RESTART\t(2 CPU)
web;-1;2024-03-14 23:37:00 UTC;COM back; at last
# hostname;interval;timestamp;kbmemfree;%memused
web;300;2024-03-14 23:30:00 UTC;1000;20,00
web;300;2024-03-14 23:35:00 UTC;900;28,00
# hostname;interval;timestamp;CPU;%user;%idle
web;300;2024-03-14 23:40:00 UTC;-1;8,00;91,00
db;300;2024-03-14 23:30:00 UTC;-1;30,00;60,00
db;300;2024-03-14 23:35:00 UTC;-1;30,00;37,50
db;300;2024-03-14 23:40:00 UTC;-1;30,00;49,00
"""
FORMS = {
    "wide": wide("time,web,db", "{t},{web},{db}"),
    "time last": wide("db,web,when", "{db},{web},{t}"),
    "aligned with spaces": wide("# time   web  db", "  {e}  {web}   {db} "),
    "pandas index": wide(",time,web,db", "{n},{t},{web},{db}"),
    "two time columns": wide("time,epoch,web,db", "{t},{e},{web},{db}"),
    "remarks and a total": wide("time,web,db,Total,Remarks", "{t},{web},{db},1,checked"),
    "Grafana selectors": wide(
        'Time,"{instance=""web"", job=""a""}","{instance=""db"", job=""a""}"', "{e}000,{web}%,{db}%"
    ),
    "server and metric in each name": wide(
        "time,web_mem,web_cpu,db_mem,db_cpu", "{t},1,{web},2,{db}"
    ),
    "a row a server": f"host,{','.join(STAMPS)}\nweb,7.5,1.25,9\ndb,40,62.5,51\n",
    "long": long("time,host,value", "{t},{host},{v}"),
    "long, reordered": long("load,box,at", "{v},{host},{t}"),
    "long, no header": long("", "{t},{host},{v}"),
    "old Grafana": long("Series;Time;Value", '"{host}";{t};{v}'),
    "Grafana SQL": long("time,metric,value", "{t},{host},{v}"),
    "long, a column a metric": long("time,host,zone,mem_pct,cpu_pct", "{t},{host},eu,3,{v}"),
    "long, a row a metric": long(
        "time,host,metric,value", "{t},{host},mem,3", "{t},{host},cpu,{v}"
    ),
    "long, metrics under any heading": long(
        "time,host,what,value", "{t},{host},mem,3", "{t},{host},cpu,{v}"
    ),
    "long, Unix times under any heading": long("host,what,uhr,value", "{host},cpu,{e},{v}"),
    "Unix times last": wide("web,db,uhr", "{web},{db},{e}"),
    "Unix times twice": wide("time,web,uhr,db", "{t},{web},{e}000,{db}"),
    "long, known and unknown metrics": long(
        "time,host,what,value", "{t},{host},Agent ping,1", "{t},{host},CPU utilization,{v}"
    ),
    "a row a server and metric": (
        f"host,what,{','.join(STAMPS)}\nweb,mem,1,1,1\nweb,cpu,7.5,1.25,9\ndb,cpu,40,62.5,51\n"
    ),
    "a column of times for each": wide("time,web,time,db", "{t},{web},{t},{db}"),
    "units in the cells": wide("time,web,db", "{t},{web} °C,{db} °C"),
    "text with a unit beside them": wide("time,web,db,uptime", "{t},{web},{db},{n} days"),
    "JSON lines": long("", '{{"time": "{t}", "host": "{host}", "fields": {{"cpu": {v}}}}}'),
    "sadf": SADF,
    "two header rows": wide(",web,,db,\ntime,cpu,mem,cpu,mem", "{t},{web},1,{db},2"),
    "a metric that one server lacks": wide("time,web_cpu,db_cpu,db_mem", "{t},{web},{db},2"),
    "CloudWatch console": wide(
        "Id,m1,m2\nStatusCode,Complete,Complete\nMessages,,\nLabel,web,db", "{t},{web},{db}"
    ),
    "InfluxDB": long(
        "#group,false,true,false,false,true,true\n,table,_start,_time,_value,_field,host",
        ",{id},2024-03-14T00:00:00Z,{t},{v},cpu,{host}",
    ),
    "Windows counters": wide(
        r"(PDH-CSV 4.0),\\web\% Processor Time,\\db\% Processor Time,\\db\Memory\Pages",
        "{t},{web},{db},5",
    ),
    "Prometheus": prometheus(("node_memory_bytes", 100), ("node_cpu_percent", 0)),
    "Prometheus in a code fence": f"```json\n{prometheus(('load', 0))}\n```",
    "CloudWatch": cloudwatch(),
    "Grafana frames": grafana_frames(),
}
