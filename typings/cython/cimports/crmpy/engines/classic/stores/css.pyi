from crmpy.engines.classic.stores.css import Table as Table
