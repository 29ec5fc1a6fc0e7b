from crmpy.engines.fused.views import Views as Views
