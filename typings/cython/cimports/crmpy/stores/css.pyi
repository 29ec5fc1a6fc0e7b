from crmpy.stores.css import Table as Table
