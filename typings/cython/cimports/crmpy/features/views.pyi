from crmpy.features.views import Views as Views
