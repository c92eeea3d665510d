"""The two inserts with which WebSphere Commerce users add a job."""

from django.db import connection


def insert(table, values):
    if connection.vendor == "sqlite":
        values = {column: value for column, value in values.items() if value != "default"}
    return f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join(map(str, values.values()))})"


def job_row(**changes):
    values = {
        "SCCJOBREFNUM": "(SELECT MAX(SCCJOBREFNUM)+1 FROM SCHCONFIG)",
        "SCCHOST": "NULL",
        "MEMBER_ID": -1000,
        "STOREENT_ID": 0,
        "SCCRECDELAY": 0,
        "SCCRECATT": 0,
        "SCCPATHINFO": "'Work'",
        "SCCQUERY": "NULL",
        "SCCSTART": "CURRENT_TIMESTAMP",
        "SCCINTERVAL": "NULL",
        "SCCPRIORITY": 0,
        "SCCSEQUENCE": 0,
        "SCCACTIVE": "'A'",
        "SCCAPPTYPE": "default",
        "INTERFACENAME": "'com.shop.commands.WorkCmd'",
        "SCCDESCRIPTION": "NULL",
        "OPTCOUNTER": "NULL",
    }
    return insert("SCHCONFIG", values | changes)


def run_row(**changes):
    values = {
        "SCSINSTREFNUM": "(SELECT MAX(SCSINSTREFNUM)+1 FROM SCHACTIVE)",
        "SCSJOBNBR": "(SELECT MAX(SCCJOBREFNUM) FROM SCHCONFIG)",
        "SCSACTLSTART": "CURRENT_TIMESTAMP",
        "SCSATTLEFT": 3,
        "SCSEND": "NULL",
        "SCSINSTRECOV": "NULL",
        "SCSPREFSTART": "CURRENT_TIMESTAMP",
        "SCSQUEUE": "NULL",
        "SCSRESULT": "NULL",
        "SCSSEQUENCE": 0,
        "SCSSTATE": "'I'",
        "SCSPRIORITY": "default",
        "OPTCOUNTER": "NULL",
    }
    return insert("SCHACTIVE", values | changes)
